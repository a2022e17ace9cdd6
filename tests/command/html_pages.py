"""Small traces for the HTML report's tests, and the data inside a page."""
import base64
import gzip
import json
import re

from harness import lanewise, scratch

GEMM = ("void cutlass::gemm::kernel::Gemm<cutlass::half_t, cutlass::layout::RowMajor, 128, 64, "
        "cutlass::epilogue::LinearCombination<float, 8> >(cutlass::gemm::Params const&)")


def span(category, name, start_us, length_us, pid=10, tid=10, **arguments):
    return {"ph": "X", "cat": category, "name": name, "ts": 1_000_000 + start_us, "dur": length_us,
            "pid": pid, "tid": tid, "args": arguments}


def launched(number, name, launch_us, start_us, length_us, **arguments):
    return [span("cuda_runtime", "cudaLaunchKernel", launch_us, 100, correlation=number),
            span("kernel", name, start_us, length_us, pid=0, tid=7, correlation=number, device=0,
                 stream=7, **arguments)]


def training(load_us=4000, loader="load_batch", kernel="relu"):
    """The device computes, idles while the host loads, and computes: 10 ms, by default."""
    loaded_us = 3000 + load_us
    return [span("user_annotation", "forward", 0, 1000),
            *launched(1, GEMM, 200, 1000, 2000, grid=[12, 1, 1]),
            span("user_annotation", loader, 3000, load_us),
            span("cpu_op", "aten::stack", 3000, 1000),
            span("user_annotation", "backward", loaded_us, 500),
            *launched(2, kernel, loaded_us, loaded_us + 1000, 2000)]


def saved(events, suffix=".json"):
    path = scratch(suffix)
    path.write_text(json.dumps({"schemaVersion": 1, "traceEvents": events}))
    return path


def exported(source, *options):
    page = scratch(".html")
    lanewise("export", source, "-f", "html", "-o", page, *options)
    return page


def page_data(page):
    """The page's report and its detail."""
    blocks = dict(re.findall(r'id="(\w+)-data">([^<]*)', page.read_text()))
    return (json.loads(blocks["report"]),
            json.loads(gzip.decompress(base64.b64decode(blocks["detail"]))))
