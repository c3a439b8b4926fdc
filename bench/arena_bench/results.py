"""Everything that a run of the bench found. These classes are the JSON format."""

import json
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from arena_bench.messages import BenchError

FORMAT_VERSION = 1

Role = Literal["ours", "design", "peer", "tuned"]
Kind = Literal["workload", "program", "command"]

# No measurement comes near this or its inverse, and no quotient or square of numbers between the two overflows.
_LARGEST = 10**18


def _plausible(value: float) -> float:
    if value and not 1 / _LARGEST <= abs(value) <= _LARGEST:
        raise ValueError(f"{value:g} is too {'large' if abs(value) > 1 else 'small'} to be a measurement")
    return value


Number = Annotated[float, AfterValidator(_plausible)]
Seconds = Annotated[Number, Field(ge=0)]
Positive = Annotated[Number, Field(gt=0)]
Count = Annotated[int, Field(ge=0, le=_LARGEST)]
Size = Annotated[int, Field(gt=0, le=_LARGEST)]


class Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Machine(Record):
    processor: str
    cores: Count
    memory_bytes: Count
    page_bytes: Count
    system: str
    kernel: str
    huge_pages: str


class Allocator(Record):
    name: str
    role: Role
    library: str
    settings: dict[str, str] = {}
    version: str = ""


class Sample(Record):
    """One run, its child processes included."""

    wall_seconds: Positive
    user_seconds: Seconds
    system_seconds: Seconds
    peak_resident_bytes: Size
    minor_faults: Count
    major_faults: Count
    voluntary_switches: Count
    involuntary_switches: Count
    figures: dict[str, Number] = {}  # what the workload reported
    mean_resident_bytes: Size | None = None  # these two are missing if the run ended before its first sample
    final_resident_bytes: Size | None = None
    load_seconds: Positive | None = None  # these four are a server's
    peak_proportional_bytes: Size | None = None
    mean_proportional_bytes: Size | None = None
    idle_proportional_bytes: Size | None = None
    partner: str | None = None  # the row that ran at the same time on the same core
    partner_time: Positive | None = None  # the `time` of that run
    round: Count | None = None  # in turn, or in a contest; the runs of one round met nearly the same machine

    @model_validator(mode="after")
    def _cost_is_positive(self) -> "Sample":
        if self.figures.get("cost", 1) <= 0:
            raise ValueError("a cost must be over 0")
        return self

    @property
    def processor_seconds(self) -> float:
        return max(self.user_seconds + self.system_seconds, 1e-6)

    @property
    def clock(self) -> str:
        """The quantity by which this run is raced."""
        if "cost" in self.figures:
            return "cost"
        return "processor_seconds" if self.partner else "load_seconds" if self.load_seconds else "wall_seconds"

    @property
    def time(self) -> float:
        return self.figures["cost"] if self.clock == "cost" else float(getattr(self, self.clock))

    @property
    def peak_bytes(self) -> int:
        return self.peak_proportional_bytes or self.peak_resident_bytes


class WorkloadReport(Record):
    """The line that a workload prints."""

    figures: dict[str, Number] = {}
    live: list[tuple[Number, Count]] = []  # seconds on the monotonic clock, bytes


class Syscalls(Record):
    futex: Count = 0
    futex_waits: Count = 0
    futex_wakes: Count = 0
    futex_errors: Count = 0
    mmap: Count = 0
    munmap: Count = 0
    madvise: Count = 0
    mremap: Count = 0
    brk: Count = 0
    mprotect: Count | None = None  # these four are None in a file that did not count them
    membarrier: Count | None = None
    mincore: Count | None = None
    prctl: Count | None = None


class Timeline(Record):
    memory: list[tuple[Number, Count, Count]]  # seconds, resident bytes, proportional bytes
    live: list[tuple[Number, Count]]  # seconds, bytes that the workload held


class Latency(Record):
    calls: Count
    nanoseconds: dict[str, Count]  # by percentile, and "worst"


class Row(Record):
    """One allocator on one case."""

    name: str
    allocator: str
    failure: str | None = None
    samples: list[Sample] = []
    syscalls: dict[str, Syscalls] = {}  # by counter: "strace" or "perf"
    timeline: Timeline | None = None
    latency: Latency | None = None
    gaps: dict[str, str] = {}  # why a measurement is missing
    dropped: bool = False  # it got no more runs once it was out of the contest
    deviates: bool = False  # its output or exit status is not the one that the incumbent and most rows have

    def values(self, name: str) -> list[float]:
        """A field or a figure of each sample. A row that failed has none: a crash must not win."""
        if self.failure:
            return []
        is_own = name in Sample.model_fields or name in ("time", "processor_seconds", "peak_bytes")
        found = (getattr(sample, name) if is_own else sample.figures.get(name) for sample in self.samples)
        return [value for value in found if value is not None]

    def quotients(self, partner: str | None = None) -> list[float]:
        """Its time over its partner's, in each pair that it ran in, or only in those with `partner`."""
        pairs = [] if self.failure else [each for each in self.samples if partner in (None, each.partner)]
        return [each.time / each.partner_time for each in pairs if each.partner_time]

    @property
    def paired(self) -> bool:
        return any(sample.partner_time for sample in self.samples)


class CaseResult(Record):
    name: str
    series: str  # the name without the thread count
    kind: Kind
    command: list[str]
    threads: Size | None = None
    scale: Positive | None = None
    idle_seconds: Seconds = 0
    timed: bool = True
    unit: str | None = None  # of the figure `cost`, which stands in for the time where a workload reports one
    scripts: dict[str, str] = {}  # the user's lines of shell: prepare, ready, load
    baseline: str | None = None  # the row that the others are set against, where that is not the best peer
    incumbent: str = "glibc"  # the row of the allocator that the command has if none is preloaded
    shell_line: str | None = None  # the user's command with its input, as it is typed
    own_futex_calls: dict[str, Count] = {}  # of a dry run, by counter
    rows: list[Row] = []
    warnings: list[str] = []

    @property
    def work(self) -> tuple[object, ...]:
        """Equal for two results of the same amount of the same work."""
        return self.name, self.threads, self.scale, self.idle_seconds


class Results(Record):
    format_version: int = FORMAT_VERSION
    created: str
    invocations: list[str]
    machine: Machine
    allocators: list[Allocator]
    inherited: dict[str, str] | None = None  # allocators' variables that reached every run; None if not recorded
    cases: list[CaseResult] = []
    warnings: list[str] = []

    @model_validator(mode="after")
    def _rows_name_known_allocators(self) -> "Results":
        strangers = {row.allocator for case in self.cases for row in case.rows} - {a.name for a in self.allocators}
        if strangers:
            raise ValueError(f"a row names the unlisted allocator {min(strangers)}")
        return self

    def role_of(self, row: Row) -> Role:
        return next(allocator.role for allocator in self.allocators if allocator.name == row.allocator)


def load(path: Path) -> Results:
    try:
        data = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise BenchError(f"{path} is damaged: it is not JSON ({error})") from error
    version = data.get("format_version") if isinstance(data, dict) else None
    if version is None:
        raise BenchError(f"{path} holds no results of arena-bench: it has no format_version")
    if version != FORMAT_VERSION:
        raise BenchError(f"{path} has format version {version!r}, and this arena-bench reads {FORMAT_VERSION}")
    try:
        return Results.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise BenchError(f"{path} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
