#!/bin/sh
# drover's create, destroy and list commands for Amazon EC2.
#
# Checked against the AWS CLI's reference. It has not met the real service.
#
# It needs the AWS CLI with a region and credentials, and in EC2_TEMPLATE the
# name of a launch template that sets the instance type, a subnet and security
# group from which the lab's hosts and servers are reached both ways, and an
# image with cloud-init, systemd, /usr/local/bin/drover and a user "drover" who
# may run `sudo poweroff`.
#
# The node key travels in the instance's user data, which anyone who may
# describe instance attributes in the account can read.
set -eu

# instances QUERY [FILTER]... prints a field of this pool's instances that still exist.
instances() {
	query=$1
	shift
	aws ec2 describe-instances --output text --query "Reservations[].Instances[].$query" --filters \
		"Name=tag:drover-cluster,Values=$DROVER_CLUSTER" \
		"Name=tag:drover-pool,Values=$DROVER_POOL" \
		Name=instance-state-name,Values=pending,running,shutting-down,stopping,stopped "$@"
}

instance_id() {
	instances InstanceId "Name=tag:Name,Values=$DROVER_VM"
}

# The agent's arguments go into a file, since systemd would expand variables in them.
boot_script() {
	cat <<END
#!/bin/sh
set -eu
install -d -m 700 -o drover /var/lib/drover
cd /var/lib/drover
echo '$(base64 <"$DROVER_NODE_KEY")' | base64 -d >node.key
chown drover node.key
chmod 600 node.key
cat >start.sh <<'END_OF_START'
exec /usr/local/bin/drover $DROVER_AGENT_ARGS --key /var/lib/drover/node.key --dir /var/lib/drover/agent
END_OF_START
systemd-run --unit drover --uid drover -p Restart=on-failure -p KillMode=process /bin/sh /var/lib/drover/start.sh
END
}

case $1 in
create)
	# A file keeps the key out of the list of processes.
	user_data=$(mktemp)
	trap 'rm -f "$user_data"' EXIT
	boot_script >"$user_data"
	# With the same token, a call that is repeated makes no second instance.
	aws ec2 run-instances --count 1 \
		--launch-template "LaunchTemplateName=$EC2_TEMPLATE" \
		--client-token "$(printf %s "$DROVER_CLUSTER $DROVER_VM" | sha256sum | cut -c 1-64)" \
		--instance-initiated-shutdown-behavior terminate \
		--user-data "file://$user_data" \
		--tag-specifications "ResourceType=instance,Tags=[{Key=drover-cluster,Value=$DROVER_CLUSTER},{Key=drover-pool,Value=$DROVER_POOL},{Key=Name,Value=$DROVER_VM}]" \
		>/dev/null
	# EC2 may not list a new instance at once, and drover would take it for gone.
	while id=$(instance_id) || exit; [ -z "$id" ]; do sleep 2; done
	;;
destroy)
	# Terminating again does no harm, and only a terminated instance has surely stopped its tasks.
	while id=$(instance_id) || exit; [ -n "$id" ]; do
		aws ec2 terminate-instances --instance-ids $id >/dev/null
		sleep 2
	done
	;;
list)
	instances "Tags[?Key=='Name'].Value"
	;;
*)
	echo "use create, destroy or list" >&2
	exit 2
	;;
esac
