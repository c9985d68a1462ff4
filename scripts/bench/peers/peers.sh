#!/usr/bin/env bash
# Runs one workload on one peer with two threads.
#
#   PEER        hadoop | spark | duckdb | coreutils | go | parallel | xargs | lbzip2
#   WORKLOAD    wordcount (word TAB count, any order) | sort (key TAB value lines, by key)
#               | sortlines (any lines; duckdb and coreutils only) | sumcsv (duckdb) | uniq (coreutils)
#               | checksums, echo (a command for each file, or line; parallel and xargs) | unpack (lbzip2)
#   OUTPUT_DIR  must not exist; the result is OUTPUT_DIR/part-*, in name order
#
#   PEERS_ENV    conda environment with pyspark and duckdb-cli
#   PEERS_CACHE  directory for the compiled drivers
set -euo pipefail
die() { echo "peers: $*" >&2; exit 2; }

[ $# -eq 4 ] || die "usage: peers.sh PEER WORKLOAD INPUT_DIR OUTPUT_DIR"
peer=$1 workload=$2 in=$(realpath -m "$3") out=$(realpath -m "$4")
[ -d "$in" ] || die "$in is not a directory"
[ ! -e "$out" ] || die "$out already exists"
here=$(dirname "$(realpath "$0")")
cache=${PEERS_CACHE:?}
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
jvm=(-XX:+UseParallelGC -XX:-UsePerfData "-Djava.io.tmpdir=$tmp")

# build_java CLASS sets SPARK_HOME and jar, compiling CLASS.java if it is newer.
build_java() {
	local homes=("${PEERS_ENV:?}"/lib/python3*/site-packages/pyspark)
	export SPARK_HOME=${homes[0]}
	jar=$cache/$1.jar
	[ "$jar" -nt "$here/$1.java" ] && return
	mkdir -p "$cache"
	javac -proc:none -cp "$SPARK_HOME/jars/*" -d "$tmp/classes" "$here/$1.java"
	jar cf "$jar" -C "$tmp/classes" .
}

# for_each_line COMMAND runs it once with each line of standard input as its argument.
for_each_line() {
	if [ "$peer" = parallel ]; then
		PARALLEL_HOME=$tmp parallel -j 2 --tmpdir "$tmp" "$1"
	else
		xargs -P 2 -n 1 "$1"
	fi
}

case $peer-$workload in
hadoop-wordcount | hadoop-sort)
	build_java HadoopPeer
	# Only the jars Hadoop needs: all of Spark's would slow its start.
	cp=$(printf '%s:' "$SPARK_HOME"/jars/{hadoop-client,slf4j-api,jcl-over-slf4j,log4j}-*.jar)
	java "${jvm[@]}" -Xmx4g -cp "$cp$jar" HadoopPeer "$workload" "$in" "$out" "$tmp"
	;;
spark-wordcount | spark-sort)
	build_java SparkPeer
	SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=127.0.0.1 SPARK_LOCAL_DIRS=$tmp SPARK_SCALA_VERSION=2.13 \
		"$SPARK_HOME/bin/spark-submit" --master 'local[2]' \
		--driver-memory 4g --driver-java-options "${jvm[*]}" \
		--conf spark.ui.enabled=false --conf spark.sql.shuffle.partitions=2 \
		--conf "spark.sql.warehouse.dir=$tmp/warehouse" \
		--conf spark.serializer=org.apache.spark.serializer.KryoSerializer \
		--class SparkPeer "$jar" "$workload" "$in" "$out"
	;;
duckdb-wordcount | duckdb-sort | duckdb-sortlines | duckdb-sumcsv)
	from="read_csv('${in//\'/\'\'}/*', auto_detect = false, header = false, quote = '', escape = ''"
	if [ "$workload" = wordcount ]; then
		query="SELECT w, count(*) FROM (SELECT unnest(string_split(replace(l, chr(9), ' '), ' ')) w
			FROM $from, delim = chr(1), columns = {l: 'VARCHAR'})) WHERE w <> '' GROUP BY w"
	elif [ "$workload" = sumcsv ]; then
		query="SELECT customer, sum(cents) FROM read_csv('${in//\'/\'\'}/*', header = true, quote = '\"') GROUP BY customer"
	elif [ "$workload" = sortlines ]; then
		query="FROM $from, delim = chr(1), columns = {l: 'VARCHAR'}) ORDER BY l"
	else
		query="FROM $from, delim = '\t', columns = {k: 'VARCHAR', v: 'VARCHAR'}) ORDER BY k"
	fi
	mkdir -p "$out" && cd "$out"
	"${PEERS_ENV:?}/bin/duckdb" -c "SET threads = 2; SET temp_directory = '$tmp';
		COPY ($query) TO 'part-00000' (FORMAT csv, delim '\t', header false, quote '', escape '')"
	;;
coreutils-wordcount)
	# Two mawk processes count half the files each; a third adds their counts up.
	export LC_ALL=C
	files=("$in"/*)
	half=$(((${#files[@]} + 1) / 2))
	print='END { for (w in n) printf "%s\t%d\n", w, n[w] }'
	# shellcheck disable=SC2016 # The dollars are awk's.
	count() { [ $# -eq 0 ] || mawk '{ for (i = 1; i <= NF; i++) n[$i]++ }'"$print" "$@"; }
	count "${files[@]:0:half}" >"$tmp/a" &
	count "${files[@]:half}" >"$tmp/b"
	wait $!
	mkdir -p "$out"
	# shellcheck disable=SC2016
	mawk '{ n[$1] += $2 }'"$print" "$tmp/a" "$tmp/b" >"$out/part-00000"
	;;
coreutils-sort | coreutils-sortlines)
	mkdir -p "$out"
	LC_ALL=C sort --parallel=2 -S 4G -T "$tmp" -o "$out/part-00000" "$in"/*
	;;
coreutils-uniq)
	export LC_ALL=C
	mkdir -p "$out"
	cat "$in"/* | tr -s ' ' '\n' | sort --parallel=2 -S 4G -T "$tmp" | uniq -c >"$out/part-00000"
	;;
go-wordcount | go-sort)
	mkdir -p "$out"
	"$cache/golimit" "$workload" "$in" "$out"
	;;
parallel-checksums | xargs-checksums)
	mkdir -p "$out" && cd "$in"
	# A mapper reads standard input, which sha256sum calls "-".
	printf '%s\n' * | for_each_line sha256sum | sed 's/  .*/  -/' >"$out/part-00000"
	;;
parallel-echo | xargs-echo)
	mkdir -p "$out"
	cat "$in"/* | for_each_line echo >"$out/part-00000"
	;;
lbzip2-unpack)
	mkdir -p "$out"
	lbzip2 -n 2 -dc "$in"/* >"$out/part-00000"
	;;
*) die "$peer cannot run $workload" ;;
esac
