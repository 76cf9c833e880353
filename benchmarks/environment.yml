# The peers that are not Python packages. See README.md beside this file.
name: cutpoints-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - jags>=4.3
  - r-base>=4.5
  - r-jsonlite
  - r-marginaleffects>=0.32
  - r-mirt
  - r-ordinal
  - r-rjags
  - r-rms>=8.1
  - r-survey
