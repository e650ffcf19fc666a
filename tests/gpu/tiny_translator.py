"""A CTranslate2 model with random weights.

usage: python3 tiny_translator.py make MODEL
       python3 tiny_translator.py translate MODEL DEVICE     prints the tokens and the time to the first answer
"""

import json
import sys
import time
from pathlib import Path

import ctranslate2
import numpy

WIDTH, HEADS, LAYERS = 64, 4, 2
WORDS = ["<unk>", "<s>", "</s>", *(f"w{number}" for number in range(125))]
SENTENCES = [WORDS[3:12], WORDS[40:47], WORDS[100:120]]
RANDOM = numpy.random.default_rng(0)


def weights(rows, columns=WIDTH):
    return RANDOM.normal(0, 0.5, (rows, columns)).astype("float32")


def fill_norm(norm):
    norm.gamma, norm.beta = numpy.ones(WIDTH, "float32"), numpy.zeros(WIDTH, "float32")


def fill_attention(attention, widths):
    fill_norm(attention.layer_norm)
    for linear, width in zip(attention.linear, widths, strict=True):
        linear.weight = weights(width * WIDTH)


def make(path):
    spec = ctranslate2.specs.TransformerSpec.from_config(LAYERS, HEADS)
    spec.encoder.embeddings[0].weight = weights(len(WORDS))
    spec.decoder.embeddings.weight = weights(len(WORDS))
    spec.decoder.projection.weight = weights(len(WORDS))
    for stack in (spec.encoder, spec.decoder):
        fill_norm(stack.layer_norm)
        for layer in stack.layer:
            fill_attention(layer.self_attention, [3, 1])
            fill_norm(layer.ffn.layer_norm)
            layer.ffn.linear_0.weight = weights(4 * WIDTH)
            layer.ffn.linear_1.weight = weights(WIDTH, 4 * WIDTH)
    for layer in spec.decoder.layer:
        fill_attention(layer.attention, [1, 2, 1])
    spec.register_source_vocabulary(WORDS)
    spec.register_target_vocabulary(WORDS)
    spec.validate()
    spec.optimize()
    Path(path).mkdir()
    spec.save(path)


def translate(path, device):
    start = time.perf_counter()
    translator = ctranslate2.Translator(path, device=device)
    results = translator.translate_batch(SENTENCES, beam_size=2, min_decoding_length=16, max_decoding_length=16)
    seconds = time.perf_counter() - start
    print(json.dumps({"tokens": [result.hypotheses[0] for result in results], "seconds": seconds}))


if __name__ == "__main__":
    {"make": make, "translate": translate}[sys.argv[1]](*sys.argv[2:])
