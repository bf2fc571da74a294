# Build with: rattler-build build --recipe recipe -c conda-forge
package:
  name: openmm-potmap
  version: 0.1.0

source:
  path: ..

build:
  skip: not linux
  script: >-
    ${{ PYTHON }} -m pip install . --no-deps --no-build-isolation --verbose
    -C cmake.define.OPENMM_DIR=$PREFIX
    -C cmake.define.POTMAP_BUILD_CUDA=ON
    -C cmake.define.POTMAP_BUILD_OPENCL=ON
    -C cmake.define.POTMAP_BUNDLE_LIBRARIES=OFF
    -C cmake.define.POTMAP_FETCH_DEPENDENCIES=OFF
  dynamic_linking:
    missing_dso_allowlist:
      - libcuda.so.1  # comes with the driver

requirements:
  build:
    - gxx_${{ target_platform }} 14.*
    - sysroot_${{ target_platform }} 2.34.*
    - cmake >=3.24
    - ninja
    - swig >=4.4,<4.6
  host:
    - python 3.12.*
    - pip
    - scikit-build-core >=0.11
    - openmm 8.6.*
    - libhwy 1.3.*
    - fftw
    - zlib
    - cuda-version 13.0.*
    - cuda-crt-dev_${{ target_platform }}
    - cuda-cudart-dev
    - cuda-driver-dev
    - libcufft-dev
    - ocl-icd
    - opencl-headers
  run:
    - python
    - openmm 8.6.*
    - numpy >=2
    - mdanalysis >=2.10
    - matplotlib-base >=3.9
    - mrcfile >=1.5
    - plotly >=6
    - scikit-image >=0.24
    - scipy >=1.13
    - tqdm >=4.66
  ignore_run_exports:
    # Only their headers are used; OpenMM brings the CUDA libraries that it needs.
    from_package: [cuda-cudart-dev, libcufft-dev]

tests:
  - script:
      - python scripts/use_installation.py
    files:
      source: [scripts/use_installation.py]

about:
  summary: Time-averaged electrostatic potential maps, computed while an OpenMM simulation runs
  license: MIT
  license_file: LICENSE
