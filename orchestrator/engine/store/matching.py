"""Decides which kept table or column each declared name means. No I/O, and no rows."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Generic, TypeVar

from orchestrator.engine.store.catalog import Kept

K = TypeVar("K", bound=Kept)


class Matching(Generic[K]):
    """`was` decides first, then the name, then a former name, then what was set aside."""

    def __init__(
        self,
        declared: Mapping[str, str | None],
        kept: Sequence[K],
        removed: Collection[str],
        may_return: Callable[[str, K], bool] = lambda name, kept: True,
    ) -> None:
        self._declared = declared
        self._used = {one.name: one for one in kept if one.state == "used"}
        # Of two with one name, that with data comes back first, and then the later.
        self._unused = sorted(
            (one for one in reversed(kept) if one.state != "used"), key=lambda k: k.state != "aside"
        )
        self._removed = removed
        self.found: dict[str, K] = {}
        self.rivals: list[tuple[str, str]] = []
        """Pairs of names whose `was` means the same thing."""

        renames = self._renames()
        self._follow(renames)
        self._stated = set(self.found)
        self.swapped = [name for name in self._stated if self._leads_back(name)]
        for name in self.new:
            if (same := self._used.get(name)) and self._is_free(same):
                self.found[name] = same
        for one in self.gone:
            if one.name not in removed:
                self._rename_back(one, set())
        for name in self.new:
            for one in self._unused:
                if one.name == name and self._is_free(one) and may_return(name, one):
                    self.found.setdefault(name, one)

    @property
    def new(self) -> list[str]:
        return [name for name in self._declared if name not in self.found]

    @property
    def gone(self) -> list[K]:
        taken = {one.number for one in self.found.values()}
        return [one for one in self._used.values() if one.number not in taken]

    def _renames(self) -> dict[str, str]:
        """Each `was` that has not been applied yet."""
        stated = {name: was for name, was in self._declared.items() if was and was != name}
        renames = {name: was for name, was in stated.items() if not self._is_applied(name, was)}
        # A name that another takes over must get its own from somewhere, whatever it once was.
        while more := (stated.keys() & renames.values()) - renames.keys():
            renames |= {name: stated[name] for name in sorted(more)}
        return renames

    def _is_applied(self, name: str, was: str) -> bool:
        if same := self._used.get(name):
            return was in same.former
        if was in self._used and was not in self._declared:
            return False
        return any(one.name == name and was in one.former for one in self._unused)

    def _follow(self, renames: Mapping[str, str]) -> None:
        taken_by: dict[int, str] = {}
        for name, was in renames.items():
            source = self._used.get(was)
            if not source and (name not in self._used or name in renames.values()):
                left = [k for k in self.gone if k.name not in self._declared and was in k.former]
                left = [one for one in left if one.name not in self._removed]
                source = next(iter([k for k in self._unused if k.name == was] + left), None)
            if not source:
                continue  # this store never had it, as when it is newer than the rename
            if source.number in taken_by:
                self.rivals.append((taken_by[source.number], name))
            else:
                taken_by[source.number] = name
                self.found[name] = source

    def _leads_back(self, start: str) -> bool:
        name = start
        for _ in self.found:
            source = self.found.get(name)
            if not source or source.state != "used":
                return False
            if (name := source.name) == start:
                return True
        return False

    def _rename_back(self, one: K, tried: set[str]) -> bool:
        """Gives it a former name, if that is free or its holder can go back as well."""
        for name in one.former:
            if name in self._declared and name not in self._stated and name not in tried:
                tried.add(name)
                holder = self.found.get(name)
                if holder and (holder.name != name or self._declared[name] in holder.former):
                    continue  # it has the name by a rename that still stands
                if not holder or self._rename_back(holder, tried):
                    self.found[name] = one
                    return True
        return False

    def _is_free(self, one: K) -> bool:
        return all(one is not taken for taken in self.found.values())
