"""World state, the MuJoCo model, manipulation, visibility and lidar, as Warp kernels for the CPU and CUDA."""
