add_script_benchmark(neon inner_loops.py)
