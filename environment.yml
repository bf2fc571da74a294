name: openmm-potmap
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - openmm=8.6.1
  - numpy=2.5
  # Building. The sysroot sets the oldest glibc that the binaries run with. ./run fits CUDA to the driver.
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - pip=26
  - scikit-build-core=1.1
  - swig=4.4
  - libhwy=1.3
  - fftw=3.3
  - zlib=1.3
  - nlohmann_json=3.12
  - patchelf=0.19
  - cuda-version=13.0
  - cuda-nvrtc-dev=13.0
  - cuda-cudart-dev=13.0
  - cuda-driver-dev=13.0
  - cuda-crt-dev_linux-64=13.0
  - libcufft-dev=12.0
  - ocl-icd=2.3
  - opencl-headers=2025.06
  # Trajectories, map files, plots and MPI
  - mdanalysis=2.10
  - parmed=4.3
  - mrcfile=1.5
  - matplotlib-base=3.11
  - scipy=1.18
  - scikit-image=0.26
  - plotly=7.1
  - tqdm=4.70
  - mpi4py=4.1
  - mpich=5.0
  # Deposited structures. biotite brings the Chemical Component Dictionary, which msgpack unpacks.
  - biotite=1.4
  - gemmi=0.7
  - msgpack-python=1.2
  - networkx=3.7
  - propka=3.5
  - rdkit=2026.09
  # Tests. PoCL runs the GPU kernels on a CPU.
  - pocl-cpu=7.1
  - gtest=1.18
  - pytest=9.1
  - hypothesis=6
  # Linters. clang-tidy needs the headers of the matching clang.
  - ruff=0.16
  - mypy=1.20
  - clang-tools=22
  - clang=22
