"""Writes out the aliases in a user's WGSL. Every line keeps its number.

naga takes an alias for a second type. HLSL then gets that type's helpers twice, and MSL and SPIR-V
get mismatched types, so no alias may reach it.
"""

from collections.abc import Iterator

from wgrt.errors import LimitError
from wgrt.language.declarations import Declaration, Module
from wgrt.language.expressions import parse_type
from wgrt.language.tokens import Edit, Tokens, unused_prefix
from wgrt.plan import Listing

MAX_WRITTEN_OUT = 16 * 2**20


def without_aliases(source: str) -> str:
    """`source` is a whole module, whose declarations are known to parse."""
    if "alias" not in source:
        return source
    module = Module(Tokens(Listing("<source>", source), is_generated=True))
    tokens, prefix = module.tokens, unused_prefix(source)
    spellings = spelled_out(module, prefix)
    edits: list[Edit] = []
    for declaration in (*module.declarations.values(), *module.assertions):
        if declaration.keyword != "alias":
            edits += _replacements(tokens, declaration, spellings, prefix)
        elif length := _overridable_length(module, declaration):
            # Each copy of that expression would make a type of its own.
            start, _, blanks = tokens.blank(declaration.at - 1, length.start)
            named = f"override {prefix}{declaration.name} = {blanks}"
            edits += [(start, tokens.starts[length.start], named)]
            edits += [tokens.blank(length.stop, declaration.stop - 1)]
            edits += (
                (tokens.starts[at], tokens.end(at), spellings[tokens.texts[at]])
                for at in declaration.mentions
                if at in length and tokens.texts[at] in spellings
            )
        else:
            edits.append(tokens.blank(declaration.at - 1, declaration.stop))
    return tokens.apply_edits(edits)


def spelled_out(module: Module, prefix: str = "") -> dict[str, str]:
    """For each alias, the tokens of its type with no alias among them, parted by spaces."""
    tokens, spellings, total = module.tokens, dict[str, str](), 0
    for declaration in (*map(module.declarations.__getitem__, module.order), *module.assertions):
        mentions = {at for at in declaration.mentions if tokens.texts[at] in spellings}
        total += sum(len(spellings[tokens.texts[at]]) for at in mentions)
        if total > MAX_WRITTEN_OUT:
            problem = "written out, the aliases are past the limit of 16 MiB"
            raise tokens.error(declaration.at, problem, LimitError)
        if declaration.keyword == "alias":
            length = _overridable_length(module, declaration)
            words = (
                (spellings[tokens.texts[at]] if at in mentions else tokens.texts[at])
                # `>>` and `>=` are two tokens that must stay together.
                + ("" if tokens.texts[at] == ">" and tokens.touches_next(at) else " ")
                for at in range(
                    declaration.at + 2, length.start if length else declaration.stop - 1
                )
            )
            ending = f"{prefix}{declaration.name} >" if length else ""
            spellings[declaration.name] = ("".join(words) + ending).rstrip()
    return spellings


def _overridable_length(module: Module, alias: Declaration) -> range | None:
    """The tokens of an array's length, if that is arithmetic on overrides."""
    kind = alias.type
    if kind is None or kind.text != "array" or len(kind.template) != 2:
        return None
    start = parse_type(module.tokens, kind.at + 2)[1] + 1
    length = range(start, alias.stop - (3 if module.tokens.texts[alias.stop - 3] == "," else 2))
    named = (module.declarations[module.tokens.texts[at]] for at in alias.mentions if at in length)
    return length if len(length) > 1 and any(d.keyword == "override" for d in named) else None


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
