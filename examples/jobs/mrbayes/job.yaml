# MrBayes (Debian: mrbayes) samples trees. It saves every checkfreq generations, and
# needs another command to go on from there.
name: mrbayes
command: [./sample.sh, "no"]
resume: ./sample.sh yes
inputs: /usr/share/doc/mrbayes/examples/primates.nex
outputs: [chain.p, chain.t]
checkpoint: files
stop_signal: HUP # on TERM it asks whether to stop, and without an answer runs on
