"""How kernels are compiled and run: the JIT policy, threads, and vectorisable arithmetic."""
