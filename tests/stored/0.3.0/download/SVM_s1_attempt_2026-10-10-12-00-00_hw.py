def linear_kernel(A, B):
    return A @ B.T
