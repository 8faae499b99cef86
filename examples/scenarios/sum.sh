# Usage: sh sum.sh STEPS [--continue]
# Sums squares slowly. On USR1 it finishes its step, saves where it is, and exits.
step=0 sum=0 stop=
trap 'stop=yes' USR1
if [ "$2" = --continue ] && [ -f saved ]; then
	read -r step sum <saved
	echo "continuing after step $step"
fi
while [ "$step" -lt "$1" ] && [ -z "$stop" ]; do
	step=$((step + 1))
	sum=$((sum + step * step))
	echo "step $step"
	sleep 0.1
done
# It saves after the last step too, since a stop that comes then is still followed by a resume.
echo "$step $sum" >saved.new && mv saved.new saved
if [ "$step" -eq "$1" ]; then
	echo "$sum" >result.txt
fi
