/* Finds what would compile as device code, but which nvcc keeps for the host: the host's own
 * version of one of CUDA's maths functions, and the host's variables. */
#include "compiler/trim/internal.h"

/* Each also has a form for floats that ends in "f". */
static const char maths_functions[] =
    "abs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi cyl_bessel_i0 "
    "cyl_bessel_i1 erf erfc erfcinv erfcx erfinv exp exp10 exp2 expm1 fabs fdim fdivide floor fma "
    "fmax fmin fmod hypot j0 j1 lgamma log log10 log1p log2 logb max min nearbyint nextafter "
    "norm3d "
    "norm4d normcdf normcdfinv pow rcbrt remainder rhypot rint rnorm3d rnorm4d round rsqrt sin "
    "sincos sincospi sinh sinpi sqrt tan tanh tgamma trunc y0 y1";

static bool has_only_type(TokenRange parameters, const char *type)
{
    for (const CxxToken *token = parameters.first; token < parameters.end; token++) {
        bool is_name = token->identifier && token_is_among(token + 1, ", )") &&
                       !token_is_among(token - 1, "( , const");
        if (!is_name && !token_is(token, type) && !token_is_among(token, ", * const"))
            return false;
    }
    return parameters.first < parameters.end;
}

static bool repeats_maths_function(const Declaration *function)
{
    const CxxToken *name = function->name;
    Bytes stem = { name->text.data, name->text.size - 1 };
    bool is_for_floats = has_only_type(function->parameters, "float");
    if (token_is_among(name, maths_functions))
        return is_for_floats || has_only_type(function->parameters, "double") ||
               (token_is_among(name, "abs min max") && has_only_type(function->parameters, "int"));
    return is_for_floats && bytes_end(name->text)[-1] == 'f' &&
           patterns_match(maths_functions, stem);
}

static bool is_plain_global(const Trim *trim, size_t index, DeclarationKind kind)
{
    const Declaration *declaration = &trim->declarations.list.items[index];
    return declaration->kind == kind && declaration->name && declaration->parent == NO_PARENT &&
           !declaration->scope[0] && !declaration->qualifier && !declaration->is_template &&
           is_unmarked(trim, index);
}

static bool is_constant(const Declaration *variable)
{
    return tokens_have_any(variable->tokens.first, variable->name,
                           "const constexpr texture surface");
}

void remove_host_versions(Trim *trim)
{
    const Declaration *list = trim->declarations.list.items;
    for (size_t i = 0; i < trim->source.tokens.count; i++) {
        const CxxToken *token = &trim->source.tokens.items[i];
        if (token->identifier && !token_is_kept(trim, token) &&
            list[trim->owners[i] - 1].kind == DECLARATION_FUNCTION)
            name_state(trim, token->identifier)->is_used_by_host = true;
    }
    for (size_t i = 0; i < trim->declarations.list.count; i++) {
        DeclarationState *state = &trim->states[i];
        state->is_host_variable = is_plain_global(trim, i, DECLARATION_VARIABLE) &&
                                  !is_constant(&list[i]) &&
                                  name_state(trim, list[i].name->identifier)->is_used_by_host;
        if (state->is_host_variable ||
            (is_plain_global(trim, i, DECLARATION_FUNCTION) && repeats_maths_function(&list[i]))) {
            state->least_fate = FATE_REMOVED;
            trim->signs = HOST_CODE_CERTAIN;
        }
    }
}
