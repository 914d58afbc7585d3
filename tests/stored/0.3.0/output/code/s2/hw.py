def linear_kernel(A, B):
    return 2 * (A @ B.T)
