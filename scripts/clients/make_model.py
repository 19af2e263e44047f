"""Usage: make_model.py FILE.gguf

Writes a small model of random weights that llama.cpp loads. It is the same each time.
"""

import random
import struct
import sys

BLOCKS, WIDTH, HIDDEN, HEADS, TOKENS = 8, 512, 1536, 8, 512
ALIGNMENT = 32

# GGUF's codes for the types of values, and of tensors.
UINT32, INT32, FLOAT32, STRING, ARRAY = 4, 5, 6, 8, 9
TENSOR_F32, TENSOR_F16 = 0, 1
# llama.cpp's kinds of tokens.
NORMAL, UNKNOWN, CONTROL, BYTE = 1, 2, 3, 6


def string(text: str) -> bytes:
    return struct.pack("<Q", len(text.encode())) + text.encode()


def array(kind: int, items: list[bytes]) -> bytes:
    return struct.pack("<IIQ", ARRAY, kind, len(items)) + b"".join(items)


def metadata() -> dict[str, bytes]:
    tokens = [("<unk>", UNKNOWN), ("<s>", CONTROL), ("</s>", CONTROL)]
    tokens += [(f"<0x{byte:02X}>", BYTE) for byte in range(256)]
    tokens += [(f"t{index}", NORMAL) for index in range(TOKENS - len(tokens))]
    llama = struct.pack("<I", STRING) + string("llama")
    return {
        "general.architecture": llama,
        "llama.context_length": struct.pack("<II", UINT32, 256),
        "llama.block_count": struct.pack("<II", UINT32, BLOCKS),
        "llama.embedding_length": struct.pack("<II", UINT32, WIDTH),
        "llama.feed_forward_length": struct.pack("<II", UINT32, HIDDEN),
        "llama.attention.head_count": struct.pack("<II", UINT32, HEADS),
        "llama.attention.layer_norm_rms_epsilon": struct.pack("<If", FLOAT32, 1e-5),
        "tokenizer.ggml.model": llama,
        "tokenizer.ggml.tokens": array(STRING, [string(text) for text, _ in tokens]),
        "tokenizer.ggml.scores": array(FLOAT32, [struct.pack("<f", 0)] * TOKENS),
        "tokenizer.ggml.token_type": array(INT32, [struct.pack("<i", kind) for _, kind in tokens]),
    }


def shapes() -> dict[str, tuple[int, ...]]:
    block: dict[str, tuple[int, ...]] = {
        "attn_norm": (WIDTH,),
        **{f"attn_{part}": (WIDTH, WIDTH) for part in ("q", "k", "v", "output")},
        "ffn_norm": (WIDTH,),
        "ffn_gate": (WIDTH, HIDDEN),
        "ffn_up": (WIDTH, HIDDEN),
        "ffn_down": (HIDDEN, WIDTH),
    }
    return {
        "token_embd": (WIDTH, TOKENS),
        "output_norm": (WIDTH,),
        "output": (WIDTH, TOKENS),
        **{f"blk.{i}.{name}": shape for i in range(BLOCKS) for name, shape in block.items()},
    }


def weights(source: random.Random, count: int) -> bytes:
    """Half-precision numbers of either sign, from 1/32 to 1/16."""
    data = bytearray(source.randbytes(2 * count))
    data[1::2] = data[1::2].translate(bytes(high & 0x83 | 0x28 for high in range(256)))
    return bytes(data)


def main(path: str) -> None:
    source = random.Random(1)
    values, tensors = metadata(), shapes()
    head = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(values))
    head += b"".join(string(key) + value for key, value in values.items())
    body = bytearray()
    for name, shape in tensors.items():
        is_norm = len(shape) == 1
        head += string(f"{name}.weight") + struct.pack(f"<I{len(shape)}Q", len(shape), *shape)
        head += struct.pack("<IQ", TENSOR_F32 if is_norm else TENSOR_F16, len(body))
        body += struct.pack("<f", 1) * WIDTH if is_norm else weights(source, shape[0] * shape[1])
    with open(path, "wb") as file:
        file.write(head + bytes(-len(head) % ALIGNMENT) + body)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
