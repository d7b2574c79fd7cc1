"""Runs a notebook on the Go kernel, and prints what its cells print as they go.

Start it through with-jupyter.sh. The result holds no timing and no local path, so it can be committed.
"""

import argparse
import os
import re
import sys
import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError

ROOT = Path(__file__).absolute().parent.parent


class StreamingClient(NotebookClient):
    """A client that echoes each cell's heading, output and run time."""

    def output(self, outs, msg, display_id, cell_index):
        out = super().output(outs, msg, display_id, cell_index)
        if out is None:
            return None
        if out.output_type == "stream":
            print(out.text, end="", flush=True)
        elif out.output_type == "error":
            print("\n".join(out.traceback) or out.evalue, flush=True)
        elif "image/png" in out.data:
            print("[figure]", flush=True)
        else:
            print(out.data.get("text/markdown") or out.data.get("text/plain") or "[display]", flush=True)
        return out

    async def async_execute_cell(self, cell, cell_index, *args, **kwargs):
        if cell.cell_type == "markdown" and cell.source.startswith("#"):
            print("\n" + cell.source.splitlines()[0], flush=True)
        start = time.monotonic()
        result = await super().async_execute_cell(cell, cell_index, *args, **kwargs)
        if cell.cell_type == "code":
            print(f"[cell {cell_index + 1} of {len(self.nb.cells)}: {time.monotonic() - start:.1f} s]", flush=True)
        return result


def scrub(notebook, models):
    """Removes this run's paths from the outputs' text."""
    places = [
        (re.escape(models), "models"),
        (re.escape(tempfile.gettempdir()) + r"/gonb_[0-9a-f]{8}/", ""),
        (re.escape(f"{ROOT}/"), ""),
        (re.escape(str(ROOT)) + r"\b", "."),
        (re.escape(f"{Path.home()}/"), "~/"),
    ]

    def clean(text):
        for place, replacement in places:
            text = re.sub(place, replacement, text)
        return text

    for cell in notebook.cells:
        cell.metadata.pop("execution", None)
        for out in cell.get("outputs", []):
            if out.output_type == "stream":
                out.text = clean(out.text)
            for kind in out.get("data", {}):
                if kind.startswith("text/"):
                    out.data[kind] = clean(out.data[kind])


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebook", type=Path)
    parser.add_argument("result", type=Path, help="an .ipynb or .html file, written only if the run succeeds")
    parser.add_argument("--keep-going", action="store_true", help="record a cell's failure and go on")
    parser.add_argument("--cell-timeout", type=int, metavar="SECONDS", help="interrupt a cell that takes longer")
    parser.add_argument("--cwd", type=Path, help="the cells' working folder (default: the notebook's)")
    args = parser.parse_args()

    try:
        notebook = nbformat.read(args.notebook, as_version=4)
    except (OSError, ValueError) as error:
        sys.exit(f"{args.notebook}: {error}")
    print(f"Running {args.notebook}", flush=True)
    start = time.monotonic()
    client = StreamingClient(
        notebook,
        kernel_name="gonb",
        extra_arguments=["-raw_error"],
        timeout=args.cell_timeout,
        interrupt_on_timeout=True,
        allow_errors=args.keep_going,
        record_timing=False,
        coalesce_streams=True,
    )
    with tempfile.TemporaryDirectory() as models, tempfile.TemporaryFile("w+", errors="replace") as log:
        os.environ["ODELAB_MODELS"] = models
        try:
            client.execute(cwd=str(args.cwd or args.notebook.parent), stdout=log, stderr=log)
        except CellExecutionError:
            sys.exit(f"{args.notebook}: the cell above failed")
        except (KeyboardInterrupt, AssertionError):
            # On Ctrl-C nbclient stops the kernel, then asserts that it is still there.
            print(f"{args.notebook}: interrupted", file=sys.stderr)
            sys.exit(130)
        except (DeadKernelError, RuntimeError) as error:
            log.seek(0)
            sys.exit(f"{log.read()}{args.notebook}: {error}")
        scrub(notebook, models)

    if args.result.suffix == ".html":
        from nbconvert import HTMLExporter  # Slow to import.

        text, _ = HTMLExporter().from_notebook_node(notebook, {"metadata": {"name": args.notebook.stem}})
    else:
        text = nbformat.writes(notebook) + "\n"
    write(args.result, text)
    print(f"\nWrote {args.result} after {time.monotonic() - start:.0f} s")


if __name__ == "__main__":
    main()
