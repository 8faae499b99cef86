# GMP-ECM (Debian: gmp-ecm) tries one elliptic curve on a number of 151 digits.
name: ecm
command: [./factor.sh, "9", 11e6, 1e9]
inputs: number
checkpoint: files
success_codes: [0, 2, 6, 8, 10, 14] # all but 0 say that a factor was found
