# The compiler and libraries that iopf needs, for machines where you have no root:
#   conda env create -f environment.yml && conda activate iopf
name: iopf
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc
  - gcc_linux-64
  - cmake
  - make
  - libsqlite
  - zstd
  - json-c
  - uthash
  - liburing
  # For the tests
  - cmocka
  - libfuse=3
  - python=3.12
