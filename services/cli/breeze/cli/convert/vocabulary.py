"""Writes a model's tokenizer."""

import gguf

from breeze.cli.convert.source import Json, NotConvertible, Source

_WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
_MARKS = r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
# GGUF does not describe how text is split before it is looked up. It names one of a known few.
_SPLITTERS = {
    ("Digits", "ByteLevel"): "smollm",
    ("ByteLevel",): "gpt-2",
    (_WORDS + r"\p{N}{1,3}" + _MARKS, "ByteLevel"): "llama-bpe",
    (_WORDS + r"\p{N}" + _MARKS, "ByteLevel"): "qwen2",
}


def write_vocabulary(writer: gguf.GGUFWriter, source: Source) -> None:
    tokenizer = source.read("tokenizer.json")
    model = tokenizer.get("model", {})
    pieces = model.get("type") == "WordPiece" and tokenizer["normalizer"].get("lowercase")
    splitter = "default" if pieces else _SPLITTERS.get(_steps(tokenizer.get("pre_tokenizer") or {}))
    if not splitter:
        raise NotConvertible("Breeze cannot convert this model's tokenizer.")

    size = source.config["vocab_size"]
    tokens = [f"[PAD{number}]" for number in range(size)]
    kinds = [gguf.TokenType.UNUSED] * size
    for token, number in model["vocab"].items():
        if pieces:
            # WordPiece marks what continues a word; GGUF marks what begins one.
            token = token[2:] if token.startswith("##") else f"▁{token}"
        tokens[number], kinds[number] = token, gguf.TokenType.NORMAL
    for added in tokenizer.get("added_tokens", []):
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType["CONTROL" if added["special"] else "USER_DEFINED"]
    writer.add_tokenizer_model("bert" if pieces else "gpt2")
    writer.add_tokenizer_pre(splitter)
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)

    special = gguf.SpecialVocab(source.folder, not pieces, ("bos", "eos", "unk", "sep", "pad"))
    # Some engines would add a first token unless they are told not to.
    special.add_special_token.setdefault("bos", False)
    special.add_to_gguf(writer, quiet=True)


def _steps(splitter: Json) -> tuple[str, ...]:
    steps = splitter.get("pretokenizers", [splitter])
    return tuple(step.get("pattern", {}).get("Regex") or str(step.get("type")) for step in steps)
