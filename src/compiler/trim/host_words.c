/* Recognises host code by its words. This saves attempts, and tells a source with host code from
 * one with a typing mistake. NVRTC's errors find whatever it misses. */
#include "compiler/trim/internal.h"

#include <ctype.h>

static const char host_types[] = "FILE ostream istream ofstream ifstream fstream stringstream "
                                 "ostringstream istringstream timeval";
static const char host_values[] =
    "stderr stdout endl PYBIND11_MODULE TORCH_LIBRARY TORCH_LIBRARY_IMPL TORCH_CHECK";
static const char host_functions[] =
    "abort atof atoi atol calloc clock_gettime drand48 exit fclose fflush fgets fopen fprintf "
    "fputs fread fscanf fwrite getchar getenv gettimeofday perror putchar puts qsort rand random "
    "realloc scanf snprintf sprintf srand srand48 sscanf strcat strcmp strcpy strlen time "
    "checkCudaErrors getLastCudaError";
static const char host_namespaces[] = "pybind11 py cv boost";
static const char host_names_of_torch[] =
    "Tensor TensorList TensorOptions IntArrayRef ScalarType Scalar Device optional autograd empty "
    "empty_like zeros zeros_like";
static const char host_classes_of_std[] =
    "vector string map set list deque queue stack unordered_map unordered_set shared_ptr "
    "unique_ptr runtime_error exception thread mutex mt19937 random_device function";
static const char *const host_function_prefixes[] = { "cuda",     "cublas",   "cudnn",  "cufft",
                                                      "cusparse", "cusolver", "curand", "nccl",
                                                      "nvtx",     "MPI_",     "gl" };

bool is_host_phrase(Bytes word, Bytes next)
{
    if (!isalpha((unsigned char)word.data[0]))
        return starts_with(word.data, "<<<");
    if (next.data[0] == '(') {
        for (size_t i = 0; i < COUNT_OF(host_function_prefixes); i++) {
            size_t length = strlen(host_function_prefixes[i]);
            if (word.size > length && bytes_start_with(word, host_function_prefixes[i]) &&
                isupper((unsigned char)word.data[length]))
                return true;
        }
    }
    return patterns_match(host_types, word) || patterns_match(host_values, word) ||
           (next.data[0] == '(' && patterns_match(host_functions, word)) ||
           (starts_with(next.data, "<<") && patterns_match("cout cerr", word));
}

static bool is_users(const Trim *trim, const CxxToken *token)
{
    return token->identifier &&
           (name_state(trim, token->identifier)->first_waiting || token_is(token - 1, "."));
}

/* Device code can have no value of such a type, so a wrong answer here could lose an overload. */
static bool starts_host_type(const Trim *trim, const CxxToken *token)
{
    if (!token->identifier || token_is(token - 1, "."))
        return false;
    const NameState *name = name_state(trim, token->identifier);
    if (token_is(token, "std"))
        return !token_is(token - 1, "::") && token_is_among(token + 2, host_classes_of_std);
    if (name->is_declared)
        return name->is_host_class;
    if (!token_is(token + 1, "::"))
        return token_is_among(token, host_types) && !is_users(trim, token);
    return token_is_among(token, host_namespaces) ||
           (token_is_among(token, "torch at c10") &&
            token_is_among(token + 2, host_names_of_torch));
}

static bool has_host_type(const Trim *trim, const CxxToken *first, const CxxToken *end)
{
    for (const CxxToken *token = first; token < end; token++)
        if (starts_host_type(trim, token))
            return true;
    return false;
}

/* Device code cannot construct a static variable when it first reaches it. */
static bool is_static_object(const Trim *trim, const CxxToken *token)
{
    return token_is(token, "static") && token[1].identifier &&
           name_state(trim, token[1].identifier)->is_class && token[2].identifier &&
           token_is_among(token + 3, "; (");
}

static bool has_host_words(const Trim *trim, TokenRange range)
{
    if (!range.first)
        return false;
    for (const CxxToken *token = range.first; token < range.end; token++)
        if ((!is_users(trim, token) && is_host_phrase(token->text, token[1].text)) ||
            is_static_object(trim, token))
            return true;
    return has_host_type(trim, range.first, range.end);
}

static void note_signs(Trim *trim, HostCodeSigns signs)
{
    trim->signs = MAX(trim->signs, signs);
}

static void predict_function(Trim *trim, size_t index)
{
    const Declaration *function = &trim->declarations.list.items[index];
    DeclarationState *state = &trim->states[index];
    TokenRange all = function->tokens, body = function->body;
    const CxxToken *head_end = body.first ? body.first : all.end;
    bool has_host_head = has_host_type(trim, all.first, head_end);
    if (function->is_global || function->is_device) {
        /* Device code cannot call a function with a host's type in its signature. */
        bool is_instantiation = function->is_specialisation && !body.first;
        if (has_host_head && (!function->is_global || is_instantiation))
            state->least_fate = FATE_REMOVED;
        return;
    }
    /* PYBIND11_MODULE(a, b) { ... } counts as a function. */
    bool is_main = token_is_among(function->name, "main PYBIND11_MODULE") &&
                   function->parent == NO_PARENT && !function->scope[0] && !function->qualifier;
    bool has_host_body = is_main || function->is_host || has_host_words(trim, body);
    if (has_host_head)
        state->least_fate = FATE_REMOVED;
    else if (has_host_body && !tokens_have_any(all.first, head_end, "constexpr"))
        state->least_fate = FATE_BODY_REMOVED;
    else
        state->is_device_code =
            tokens_have_any(body.first, body.end, "threadIdx __shared__ __syncthreads");

    /* A template may compile so long as nothing instantiates it. */
    bool is_in_template =
        function->is_template || (function->parent != NO_PARENT &&
                                  trim->declarations.list.items[function->parent].is_template);
    if (has_host_head || has_host_body)
        note_signs(trim, is_in_template ? HOST_CODE_LIKELY : HOST_CODE_CERTAIN);
    else if (tokens_have_any(body.first, body.end, "throw try typeid asm __asm__"))
        note_signs(trim, HOST_CODE_LIKELY);
}

static void predict_other(Trim *trim, size_t index)
{
    const Declaration *declaration = &trim->declarations.list.items[index];
    const CxxToken *first = declaration->tokens.first;
    const CxxToken *end =
        declaration->body.first ? declaration->body.first : declaration->tokens.end;
    if (!is_unmarked(trim, index) || !has_host_type(trim, first, end))
        return;
    note_signs(trim, HOST_CODE_CERTAIN);
    TokenRange arguments = declaration->template_arguments;
    if (has_host_type(trim, arguments.first, arguments.end) ||
        (declaration->parent != NO_PARENT && declaration->is_friend))
        trim->states[index].least_fate = FATE_REMOVED;
    if (declaration->parent != NO_PARENT && declaration->holds_data &&
        !tokens_have_any(first, end, "* &")) {
        const Declaration *class = &trim->declarations.list.items[declaration->parent];
        if (class->name && class->parent == NO_PARENT && !class->is_specialisation)
            name_state(trim, class->name->identifier)->is_host_class = true;
    }
}

void predict_host_code(Trim *trim)
{
    if (trim->source.includes_system_header || trim->has_extensions)
        note_signs(trim, HOST_CODE_POSSIBLE);
    if (trim->source.missing.count)
        note_signs(trim, HOST_CODE_LIKELY);
    for (size_t i = 0; i < trim->declarations.list.count; i++) {
        if (trim->declarations.list.items[i].kind == DECLARATION_FUNCTION)
            predict_function(trim, i);
        else
            predict_other(trim, i);
    }
}
