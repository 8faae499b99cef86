# IQ-TREE (Debian: iqtree) searches for a phylogenetic tree. It does not catch TERM,
# but saves every -cptime seconds, and the same command goes on from there.
name: iqtree
command: [iqtree2, -s, example.phy, -m, GTR+G, -seed, "1", -nt, "1", -n, "600", -cptime, "2"]
inputs: /usr/share/doc/iqtree/examples/example.phy
outputs: [example.phy.treefile, example.phy.iqtree]
checkpoint: files
atomic_files: example.phy.ckp.gz # so periodic checkpoints need not stop it
