add_script_benchmark(compile measure.sh)
