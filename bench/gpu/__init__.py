"""The parts of bench/gpu_check.py, and the budgets under the simulator."""
