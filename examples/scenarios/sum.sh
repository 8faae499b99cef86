# Usage: sh sum.sh STEPS [--continue]
# Sums squares slowly. On USR1 it finishes its step, saves where it is, and exits.
step=0 sum=0 stop=
trap 'stop=yes' USR1
if [ "$2" = --continue ] && [ -f saved ]; then
	read -r step sum <saved
	echo "continuing after step $step"
fi
while [ "$step" -lt "$1" ]; do
	if [ -n "$stop" ]; then
		echo "$step $sum" >saved.new && mv saved.new saved
		exit 0
	fi
	step=$((step + 1))
	sum=$((sum + step * step))
	echo "step $step"
	sleep 0.1
done
echo "$sum" >result.txt
