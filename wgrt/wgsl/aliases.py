"""Writes out the aliases in a user's WGSL. Every line keeps its number.

naga takes an alias for a second type. HLSL then gets that type's helpers twice, and MSL and SPIR-V
get mismatched types, so no alias may reach it.
"""

from collections.abc import Iterator

from wgrt.errors import LimitError
from wgrt.plan import Listing
from wgrt.wgsl.declarations import Declaration, Module
from wgrt.wgsl.tokens import Edit, Tokens, unused_prefix

MAX_WRITTEN_OUT = 16 * 2**20


def without_aliases(source: str) -> str:
    """`source` is a whole module, whose declarations are known to parse."""
    if "alias" not in source:
        return source
    module = Module(Tokens(Listing("<source>", source), is_generated=True))
    spellings, prefix = spelled_out(module), unused_prefix(source)
    edits: list[Edit] = []
    for declaration in module.declarations.values():
        if declaration.keyword == "alias":
            edits.append(module.tokens.blanked(declaration.at - 1, declaration.stop))
        else:
            edits += _replacements(module.tokens, declaration, spellings, prefix)
    return module.tokens.edited(edits)


def spelled_out(module: Module) -> dict[str, str]:
    """For each alias, the tokens of its type with no alias among them, parted by spaces."""
    tokens, spellings, length = module.tokens, dict[str, str](), 0
    for declaration in map(module.declarations.__getitem__, module.order):
        mentions = {at for at in declaration.mentions if tokens.texts[at] in spellings}
        length += sum(len(spellings[tokens.texts[at]]) for at in mentions)
        if length > MAX_WRITTEN_OUT:
            problem = "written out, the aliases are past the limit of 16 MiB"
            raise tokens.error(declaration.at, problem, LimitError)
        if declaration.keyword == "alias":
            words = (
                (spellings[tokens.texts[at]] if at in mentions else tokens.texts[at])
                # `>>` and `>=` are two tokens that must stay together.
                + ("" if tokens.texts[at] == ">" and tokens.touches_next(at) else " ")
                for at in range(declaration.at + 2, declaration.stop - 1)
            )
            spellings[declaration.name] = "".join(words).rstrip()
    return spellings


def _replacements(
    tokens: Tokens, declaration: Declaration, spellings: dict[str, str], prefix: str
) -> Iterator[Edit]:
    mentions = [at for at in declaration.mentions if tokens.texts[at] in spellings]
    for at in mentions:
        yield tokens.starts[at], tokens.end(at), spellings[tokens.texts[at]]
    # A local must not capture a name that the alias brings into its scope.
    used = {spellings[tokens.texts[at]] for at in mentions}
    brought = {word for spelling in used for word in spelling.replace(">", " ").split()}
    for at in declaration.local_names:
        if tokens.texts[at] in brought:
            yield tokens.starts[at], tokens.starts[at], prefix
