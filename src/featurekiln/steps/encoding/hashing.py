"""Levels sorted into a fixed number of buckets, with nothing to learn."""

import hashlib
import zlib
from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from sklearn.utils import murmurhash3_32

from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.encoding.lookup import Encoder
from featurekiln.tables.frame import Column, Frame
from featurekiln.tables.keys import as_keys

Hash = Literal["murmur3", "crc32", "md5", "sha1", "sha256", "sha512", "blake2b"]


@step("hashing")
class Hashing(Encoder):
    """Marks one of a fixed number of columns, chosen by a hash of the level. `murmur3` agrees with
    scikit-learn's `FeatureHasher`, and `md5` and the `sha` family with category_encoders.

    Missing and unseen: an unseen level is hashed like any other. A missing value is 0 throughout.
    """

    examples = (
        {"columns": ["customer"], "buckets": 8},
        {"columns": ["city"], "buckets": 4, "hash": "md5", "signed": True},
    )

    buckets: Annotated[int, Field(ge=1, le=5000)] = option(16, "How many columns.")
    hash: Hash = option("murmur3", "`murmur3`, `crc32`, `md5`, `sha1`, `sha256`, `sha512` or `blake2b`.")
    signed: bool = option(False, "Mark half of the levels with -1, so that collisions cancel on average.")

    def learn(self, frame: Frame, context: Context) -> State:
        return {}

    def features(self, state: State) -> list[Feature]:
        formula = f"{'signed ' * self.signed}{self.hash} hash of {self.column} modulo {self.buckets}"
        return [Feature(f"{self.column}_hash_{n}", f"{formula} is {n}") for n in range(self.buckets)]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        keys = as_keys(frame[self.column])
        used = np.flatnonzero(keys.counts())
        hashes = [self._hashed(level.encode(errors="replace")) for level in keys.levels[used]]
        # One more place than there are levels: the last marks nothing, and answers for missing values.
        buckets, marks = np.zeros(len(keys.levels) + 1, dtype=int), np.zeros(len(keys.levels) + 1)
        buckets[used] = [number % self.buckets for number, _ in hashes]
        marks[used] = [-1 if negative and self.signed else 1 for _, negative in hashes]
        columns = np.zeros((self.buckets, len(keys)))
        columns[buckets[keys.codes], np.arange(len(keys))] = marks[keys.codes]
        return list(columns)

    def _hashed(self, level: bytes) -> tuple[int, bool]:
        """The hash as a whole number, and its sign bit."""
        if self.hash == "murmur3":
            number = murmurhash3_32(level)
            return abs(number), number < 0
        if self.hash == "crc32":
            digest = zlib.crc32(level).to_bytes(4)
        else:
            digest = hashlib.new(self.hash, level, usedforsecurity=False).digest()
        return int.from_bytes(digest), digest[0] >= 128
