"""A mapping whose entries go when their keys do."""

import weakref
from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class WeakKeyMap(Generic[Key, Value]):
    """`WeakKeyDictionary` removes an entry in Python code, where Ctrl-C is lost. This does not."""

    def __init__(self) -> None:
        self._entries: dict[weakref.ref[Key], Value] = {}

    def __contains__(self, key: Key) -> bool:
        return weakref.ref(key) in self._entries

    def __getitem__(self, key: Key) -> Value:
        return self._entries[weakref.ref(key)]

    def __setitem__(self, key: Key, value: Value) -> None:
        self._entries[weakref.ref(key, self._entries.pop)] = value

    def get(self, key: Key) -> Value | None:
        return self._entries.get(weakref.ref(key))

    def living_keys(self) -> list[Key]:
        """Oldest first. Other threads may change the map meanwhile."""
        return [key for reference in self._entries.copy() if (key := reference()) is not None]

    def setdefault(self, key: Key, value: Value) -> Value:
        return self._entries.setdefault(weakref.ref(key, self._entries.pop), value)
