-- The tests that need real hardware, by subject, each with what the simulated driver lacks.

return {
  devices = { test_gpu_info_matches_nvidia_smi = "nvidia-smi" },
  examples = {
    test_tune_matmul = "a GPU's speed",
    test_spectral = "cuFFT",
    test_docs_spectral_md = "cuFFT",
  },
  link = {
    test_a_kernel_launches_kernels = "launches from the device",
    test_hot_and_batched_launches_of_a_kernel_that_launches = "launches from the device",
    test_machine_code_from_nvcc = "machine code",
    test_the_static_variables_of_nvccs_code_outlast_a_reload = "machine code",
    test_two_of_nvccs_files_may_have_statics_of_one_name = "machine code",
  },
  streams = { test_unrelated_work_is_not_waited_for = "kernels that run side by side" },
}
