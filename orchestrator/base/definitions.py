"""What a project's `tent.ts` declares, as its bundle describes it. All of it is a box's claim."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from orchestrator.base.errors import Place
from orchestrator.base.names import MAX_NAME, Caller
from orchestrator.base.project import is_plain_path

MAX_TABLES = 200
MAX_COLUMNS = 100
MAX_FUNCTIONS = 1000
MAX_SERVICES = 100
MAX_HEADERS = 30
MAX_SCREENS = 500
MAX_CHOICES = 500
MAX_REMOVED = 1000
BUILT_IN_COLUMNS = ("id", "createdAt", "updatedAt")


def _plain(path: str) -> str:
    if not is_plain_path(path):
        raise ValueError("should be a relative path that stays in the project")
    return path


PlainPath = Annotated[str, AfterValidator(_plain)]
_NAME = r"[A-Za-z][A-Za-z0-9_]{0,63}"
Name = Annotated[str, Field(pattern=f"^{_NAME}$")]
_Number = (
    Annotated[int, Field(ge=-(2**53), le=2**53)] | Annotated[float, Field(allow_inf_nan=False)]
)
_Position = Annotated[int, Field(ge=1, lt=2**31)]


class Part(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)


class Where(Part):
    file: PlainPath
    line: _Position
    column: _Position


class Declared(Part):
    where: Where | None = None

    @property
    def place(self) -> Place | None:
        where = self.where
        return Place(where.file, where.line, where.column) if where else None


class Access(Part):
    to: Literal["nobody", "anyone", "signedIn", "role"] = "nobody"
    role: Annotated[str, Field(min_length=1, max_length=MAX_NAME)] | None = None

    def admits(self, caller: Caller | None) -> bool:
        if caller is None or self.to in ("nobody", "anyone"):
            return self.to == "anyone"
        return self.to == "signedIn" or self.role in caller.roles


class Shape(Declared):
    """What a column or a part of an input may hold. A `default` of None is no default."""

    type: Literal["text", "number", "boolean", "time", "json"]
    optional: bool = False
    default: Any = None
    min: _Number | None = None
    max: _Number | None = None
    integer: bool = False
    one_of: Annotated[tuple[str, ...] | None, Field(alias="oneOf", max_length=MAX_CHOICES)] = None


class Column(Shape):
    unique: bool = False
    indexed: bool = False
    was: Name | None = None


class Owned(Part):
    """Who gets at a row besides its owner."""

    others_read: Annotated[Access, Field(alias="othersRead")] = Access()
    others_write: Annotated[Access, Field(alias="othersWrite")] = Access()


class Table(Declared):
    columns: Annotated[dict[Name, Column], Field(max_length=MAX_COLUMNS)]
    owned: Owned | None = None
    was: Name | None = None

    @model_validator(mode="after")
    def _leaves_ours_alone(self) -> Self:
        ours = (*BUILT_IN_COLUMNS, "owner") if self.owned else BUILT_IN_COLUMNS
        if taken := [name for name in ours if name in self.columns]:
            raise ValueError(f"should not declare the column {taken[0]}, which every row has")
        return self


class Function(Declared):
    kind: Literal["query", "change", "action"]
    access: Access = Access()
    input: Annotated[dict[Name, Shape], Field(max_length=MAX_COLUMNS)] = {}


class Service(Declared):
    """A header's value names a secret as `{{secret:NAME}}`."""

    url: Annotated[str, Field(pattern=r"^https?://[!-~]+$", max_length=2000)]
    headers: Annotated[
        dict[
            Annotated[str, Field(pattern=r"^[A-Za-z0-9!#$%&'*+.^_`|~-]{1,100}$")],
            Annotated[str, Field(pattern=r"^[ -~]*$", max_length=4096)],
        ],
        Field(max_length=MAX_HEADERS),
    ] = {}


class Screen(Declared):
    path: Annotated[str, Field(pattern=r"^/[^\x00-\x1f]*$", max_length=1000)]
    file: PlainPath


class Definitions(Declared):
    """Its place is that of `project(…)`."""

    name: Annotated[str, Field(max_length=200)] = ""
    tables: Annotated[dict[Name, Table], Field(max_length=MAX_TABLES)] = {}
    functions: Annotated[dict[Name, Function], Field(max_length=MAX_FUNCTIONS)] = {}
    services: Annotated[dict[Name, Service], Field(max_length=MAX_SERVICES)] = {}
    screens: Annotated[dict[Name, Screen], Field(max_length=MAX_SCREENS)] = {}
    removed: Annotated[
        tuple[Annotated[str, Field(pattern=rf"^{_NAME}(\.{_NAME})?$")], ...],
        Field(max_length=MAX_REMOVED),
    ] = ()

    def without(self, names: Sequence[str]) -> "Definitions":
        """As if `removed` held these too."""
        return self.model_copy(update={"removed": (*self.removed, *names)})
