# An ordinary Python script that saves its state on TERM, for four seeds.
name: pi
command: python3 pi.py $DROVER_INDEX 30000000
inputs: pi.py
outputs: estimate
array: 1-4
checkpoint: files
