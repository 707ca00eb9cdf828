#include "compiler/source/options.h"

static const struct {
    const char *short_name, *long_name;
    OptionKind kind;
    bool has_value;
} known[] = {
    { "-I", "--include-path", OPTION_INCLUDE_PATH, true },
    { "-include", "--pre-include", OPTION_PRE_INCLUDE, true },
    { "-D", "--define-macro", OPTION_DEFINE, true },
    { "-U", "--undefine-macro", OPTION_UNDEFINE, true },
    { "-arch", "--gpu-architecture", OPTION_ARCH, true },
    { "-dopt", "--dopt", OPTION_CODE_ONLY, true },
    { "-Ofc", "--Ofast-compile", OPTION_CODE_ONLY, true },
    { "-Xptxas", "--ptxas-options", OPTION_CODE_ONLY, true },
    { "-split-compile", "--split-compile", OPTION_CODE_ONLY, true },
    { "-opt-info", "--optimization-info", OPTION_CODE_ONLY, true },
    { "-diag-error", "--diag-error", OPTION_STRICT, true },
    { "-Werror", "--warning-as-error", OPTION_STRICT, true },
    { "-G", "--device-debug", OPTION_DEBUG, false },
    { "-lineinfo", "--generate-line-info", OPTION_REDUNDANT, false },
    { "-default-device", "--device-as-default-execution-space", OPTION_REDUNDANT, false },
    { "-device-int128", "--device-int128", OPTION_REDUNDANT, false },
    { "-minimal", "--minimal", OPTION_REDUNDANT, false },
    { "-no-cache", "--no-cache", OPTION_REDUNDANT, false },
    { "-modify-stack-limit", "--modify-stack-limit", OPTION_REDUNDANT, true },
    { "-rdc", "--relocatable-device-code", OPTION_LINKS, true },
    { "-dc", "--device-c", OPTION_LINKS, false },
    { "-dlto", "--dlink-time-opt", OPTION_LINKS, false },
    { "-std", "--std", OPTION_OTHER, true },
    { "-use_fast_math", "--use_fast_math", OPTION_OTHER, false },
    { "-ftz", "--ftz", OPTION_OTHER, true },
    { "-prec-div", "--prec-div", OPTION_OTHER, true },
    { "-prec-sqrt", "--prec-sqrt", OPTION_OTHER, true },
    { "-fmad", "--fmad", OPTION_OTHER, true },
    { "-maxrregcount", "--maxrregcount", OPTION_OTHER, true },
    { "-jtd", "--jump-table-density", OPTION_OTHER, true },
    { "-device-stack-protector", "--device-stack-protector", OPTION_OTHER, false },
    { "-optix-ir", "--optix-ir", OPTION_UNSUPPORTED, false },
    { "-fdevice-syntax-only", "--fdevice-syntax-only", OPTION_UNSUPPORTED, false },
    { "-fdevice-time-trace", "--fdevice-time-trace", OPTION_UNSUPPORTED, true },
    { "-tile-only", "--tile-only", OPTION_UNSUPPORTED, false },
    { "-pch", "--pch", OPTION_UNSUPPORTED, false },
    { "-create-pch", "--create-pch", OPTION_UNSUPPORTED, true },
    { "-use-pch", "--use-pch", OPTION_UNSUPPORTED, true },
};

/* Returns the text after the name and its separator, or NULL if the option has another name. */
static const char *after_name(const char *option, const char *name)
{
    if (!starts_with(option, name))
        return NULL;
    const char *rest = option + strlen(name);
    bool needs_no_separator = strlen(name) == strlen("-I");
    if (*rest && *rest != '=' && *rest != ' ' && !needs_no_separator)
        return NULL;
    return rest + strspn(rest, "= ");
}

bool option_next(const CompileRequest *request, Option *option)
{
    if (option->end == request->option_count)
        return false;
    *option = (Option){ OPTION_OTHER, "", "", option->end, option->end + 1 };
    const char *text = request->options[option->first];
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        const char *value = after_name(text, known[i].short_name);
        if (!value)
            value = after_name(text, known[i].long_name);
        if (!value)
            continue;
        if (known[i].has_value && !*value && option->end < request->option_count)
            value = request->options[option->end++];
        *option = (Option){ known[i].kind, known[i].short_name, value, option->first, option->end };
        break;
    }
    return true;
}

bool option_copy(StringList *list, const CompileRequest *request, Option option)
{
    return option_add(list, request->options[option.first]) &&
           (option.end == option.first + 1 || option_add(list, request->options[option.first + 1]));
}

const char *option_last_value(const CompileRequest *request, const char *name)
{
    const char *value = NULL;
    for (Option option = { 0 }; option_next(request, &option);)
        if (!strcmp(option.name, name))
            value = option.value;
    return value;
}

bool option_is_for_builtin_header(const char *macro)
{
    return macro[0] == '_' || starts_with(macro, "NDEBUG") || starts_with(macro, "CUDA_");
}
