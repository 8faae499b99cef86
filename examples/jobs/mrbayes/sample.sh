#!/bin/sh
# sample.sh yes|no: runs the chains, from their checkpoint or from the start.
whole() { [ -e "$1" ] && grep -q '^begin mrbayes;' "$1" && [ "$(grep . "$1" | tail -n 1)" = "end;" ]; }

# MrBayes renames the last checkpoint and then writes the next, which the stop may cut short.
append=$1
whole chain.ckp || { whole chain.ckp~ && mv chain.ckp~ chain.ckp; } || append=no

cat > commands.nex <<END
#NEXUS
begin mrbayes;
	set autoclose=yes nowarnings=yes seed=1 swapseed=1;
	execute primates.nex;
	mcmc ngen=300000 nruns=1 checkfreq=5000 printfreq=20000 filename=chain append=$append;
end;
END
exec mb commands.nex
