"""The views of a small PyTorch trace, worked out from their definitions one microsecond at a time.

It shares no method with lanewise: there is no sweep and no index, only sets of moments.
"""
import collections
import dataclasses
import math

HOST_DEPTHS = {"user_annotation": 0, "cpu_op": 1, "cuda_runtime": 2}
KINDS = {"kernel": "kernel", "gpu_memcpy": "copy", "gpu_memset": "set"}


@dataclasses.dataclass
class Selection:
    start: int = 0
    end: int = 10 ** 9
    threads: str = None
    excluded: str = None
    within: str = None
    slowest: int = None

    def options(self):
        given = {"--from": f"{self.start}us", "--to": f"{self.end}us", "--threads": self.threads,
                 "--exclude-threads": self.excluded, "--within": self.within,
                 "--slowest": self.slowest}
        return [word for pair in given.items() if pair[1] for word in pair]


def moments(event):
    return set(range(event["ts"], event["ts"] + event["dur"]))


def union(events):
    return set().union(*map(moments, events))


def touches(event, chosen):
    return bool((moments(event) or {event["ts"]}) & chosen)


def nearest_rank(values, percent):
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1] if values else None


def grouped(events, key):
    groups = collections.defaultdict(list)
    for event in events:
        groups[key(event)].append(event)
    return groups.items()


def is_communication(operation):
    return operation["cat"] == "kernel" and "nccl" in operation["name"]


class Trace:
    """Each view is a dictionary from a row's key to its figures, in microseconds."""

    def __init__(self, events, selection=Selection()):
        self.selection = selection
        self.names = {event["tid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
        timed = [event for event in events if event["ph"] == "X"]
        self.spans = [event for event in timed if event["cat"] in HOST_DEPTHS]
        self.all_operations = [event for event in timed if event["cat"] in KINDS]
        first = min(event["ts"] for event in timed)
        last = max(event["ts"] + event["dur"] for event in timed)
        period = set(range(first + selection.start, min(first + selection.end, last + 1)))
        if selection.end == last - first:
            period.add(last)
        self.chosen_spans = self.choose_spans(period)
        self.period = period
        self.launch_time = {tid: self.time_of(tid, set(range(first, last + 1)))
                            for tid in self.names}
        self.thread_time = {tid: time & period for tid, time in self.launch_time.items()}
        self.operations = [each for each in self.all_operations
                           if touches(each, self.time_for(each))]

    def is_kept(self, tid):
        name = self.names.get(tid, "")
        return ((self.selection.threads or "") in name
                and not (self.selection.excluded and self.selection.excluded in name))

    def choose_spans(self, period):
        named = [span for span in self.spans if span["name"] == self.selection.within]
        own = [span for span in named if self.is_kept(span["tid"])]
        chosen = own if union(own) & period else named if union(named) & period else []
        if not self.selection.slowest:
            return chosen
        chosen = sorted((span for span in chosen if moments(span) & period),
                        key=lambda span: (-span["dur"], span["ts"]))
        return chosen[:math.ceil(len(chosen) * self.selection.slowest / 100)]

    def time_of(self, tid, always):
        within = self.selection.within
        if not self.is_kept(tid):
            return set()
        if not within:
            return always
        if any(span["name"] == within and span["tid"] == tid for span in self.spans):
            return union(span for span in self.chosen_spans if span["tid"] == tid)
        launches = tid in map(self.launcher, self.all_operations)
        return union(self.chosen_spans) if launches or self.selection.threads else set()

    def time_for(self, operation):
        """When an operation counts, and the wait for it since its launch."""
        launch = self.launch(operation)
        if launch:
            return self.period if launch["ts"] in self.launch_time[launch["tid"]] else set()
        if not self.is_kept(None):
            return set()
        if not self.selection.within:
            return self.period
        if any(self.launch(each) for each in self.all_operations
               if each["pid"] == operation["pid"]):
            return set()
        return self.period & union(self.chosen_spans)

    def busy(self, work):
        return set().union(*(moments(each) & self.time_for(each) for each in work))

    def launch(self, operation):
        return min((span for span in self.spans
                    if span["args"].get("correlation") == operation["args"]["correlation"]),
                   key=lambda span: span["ts"], default=None)

    def launcher(self, operation):
        return (self.launch(operation) or {}).get("tid")

    def stack(self, tid, moment):
        open_spans = [span for span in self.spans
                      if span["tid"] == tid and span["ts"] <= moment < span["ts"] + span["dur"]]
        return tuple(span["name"] for span in
                     sorted(open_spans, key=lambda span: HOST_DEPTHS[span["cat"]]))

    def context(self, operation):
        launch = self.launch(operation)
        return self.stack(launch["tid"], launch["ts"]) if launch else ()

    def idle_moments(self, device):
        """Each selected one, with the operation that ends its gap."""
        work = [each for each in self.all_operations if each["pid"] == device]
        for moment in self.period - union(work):
            later = [each for each in work if each["ts"] > moment]
            if later and len(later) < len(work):
                ending = min(later, key=lambda each: (
                    each["ts"], (self.launch(each) or {"ts": math.inf})["ts"]))
                launch = self.launch(ending)
                if moment in (self.thread_time[launch["tid"]] if launch and moment < launch["ts"]
                              else self.time_for(ending)):
                    yield moment, ending

    def idle(self):
        found = collections.Counter()
        for device in {each["pid"] for each in self.all_operations}:
            for moment, ending in self.idle_moments(device):
                launch = self.launch(ending)
                if launch and moment < launch["ts"]:
                    found[device, "host", self.stack(launch["tid"], moment)] += 1
                else:
                    found[device, "launch" if launch else "unknown", self.context(ending)] += 1
        return {key: {"time_ns": time} for key, time in found.items()}

    def devices(self):
        found = {}
        for device in {each["pid"] for each in self.all_operations}:
            work = [each for each in self.operations if each["pid"] == device]
            busy, idle = self.busy(work), len(list(self.idle_moments(device)))
            comm = busy & union(filter(is_communication, work))
            compute = busy & union(each for each in work
                                   if each["cat"] == "kernel" and not is_communication(each))
            if work or idle:
                found[device, ] = {
                    "ops": len(work), "unlinked_ops": sum(not self.launch(each) for each in work),
                    "span_ns": len(busy) + idle, "busy_ns": len(busy), "idle_ns": idle,
                    "compute_ns": len(compute), "comm_ns": len(comm),
                    "comm_overlapped_ns": len(comm & compute)}
        return found

    def device_total(self, work):
        return {"count": len(work),
                "total_ns": sum(len(self.busy([each])) for each in work)}

    def kernels(self):
        return {key: {**self.device_total(work), "min_ns": min(each["dur"] for each in work),
                      "max_ns": max(each["dur"] for each in work)}
                for key, work in grouped(self.operations, lambda each: (
                    each["pid"], each["name"], KINDS[each["cat"]]))}

    def launches(self):
        return {key: {**self.device_total(work), "latency_p50_ns": nearest_rank(
                    [each["ts"] - self.launch(each)["ts"] for each in work if self.launch(each)],
                    50)}
                for key, work in grouped(self.operations,
                                         lambda each: (each["name"], self.context(each)))}

    def thread_moments(self):
        for tid, spans in grouped(self.spans, lambda span: span["tid"]):
            life = range(min(union(spans)), max(union(spans)) + 1)
            for moment in self.thread_time[tid].intersection(life):
                yield tid, self.stack(tid, moment)

    def stacks(self):
        return {key: {"time_ns": time}
                for key, time in collections.Counter(self.thread_moments()).items()}

    def functions(self):
        seen = [stack or (None,) for _, stack in self.thread_moments()]
        return {(name,): {"self_ns": sum(stack[-1] == name for stack in seen),
                          "total_ns": sum(name in stack for stack in seen)}
                for name in set().union(*seen)}

    def span_figures(self, spans):
        lengths = [span["dur"] for span in spans]
        return {"count": len(spans), "p50_ns": nearest_rank(lengths, 50),
                "p99_ns": nearest_rank(lengths, 99), "max_ns": max(lengths),
                "total_ns": sum(len(moments(span) & self.thread_time[span["tid"]])
                                for span in spans)}

    def spans_by(self, argument):
        kept = [span for span in self.spans if touches(span, self.thread_time[span["tid"]])]
        return {key: self.span_figures(spans) for key, spans in
                grouped(kept, lambda span: (span["name"], span["args"].get(argument)))}


def ranks(jobs_events):
    """The `ranks` view of collectives that have no sequence numbers, from each rank's events."""
    lengths = [[each["dur"] for each in sorted(
        filter(is_communication, Trace(events).operations),
        key=lambda each: (each["ts"], each["dur"]))] for events in jobs_events]
    found = {(rank,): {"collectives": len(own), "last_to_arrive": 0, "waiting_ns": 0}
             for rank, own in enumerate(lengths)}
    for number in range(max(map(len, lengths))):
        parts = [(own[number], rank) for rank, own in enumerate(lengths) if number < len(own)]
        found[min(parts)[1], ]["last_to_arrive"] += len(parts) > 1
        for length, rank in parts:
            found[rank, ]["waiting_ns"] += length - min(parts)[0]
    return found
