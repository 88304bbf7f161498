"""Usage: OUTPUT MODULE ARGUMENT... Runs `python -m MODULE` under cProfile's engine.

cProfile's own command imports modules first, which spares the program some of its calls.
"""


# In a function, because the module takes over our globals.
def main():
    import _lsprof
    import runpy
    import sys

    output, module = sys.argv[1:3]
    del sys.argv[1:3]
    profiler = _lsprof.Profiler()
    profiler.enable(subcalls=True, builtins=True)
    runpy._run_module_as_main(module)
    profiler.disable()

    import json
    import pathlib
    pathlib.Path(output).write_text(json.dumps([
        [row.code if isinstance(row.code, str) else
         [row.code.co_name, row.code.co_filename, row.code.co_firstlineno], row.callcount]
        for row in profiler.getstats()]))


main()
