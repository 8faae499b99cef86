#!/bin/sh
# factor.sh SIGMA B1 B2: starts a curve, or continues it from its checkpoint.
start="-sigma 0:$1"
if [ -s checkpoint ]; then
	cp checkpoint resumed # ecm rewrites the checkpoint while it has this one open
	start="-resume resumed"
fi
# ecm writes a checkpoint on TERM only if it has -save too. Never resume from the
# saved residue: with one from the middle of step 1, ecm 7.0.5 misses the factor.
rm -f residue
ecm $start -chkpnt checkpoint -save residue "$2" "$3" < number
