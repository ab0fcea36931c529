#!/usr/bin/env bash
# Reads a feed once, stops its server, and reads it again from the cache. It needs grasp, python3 and curl.
set -euo pipefail
folder=$(mktemp -d)
cd "$folder"

cat >news.xml <<'END'
<rss version="2.0"><channel><title>News</title>
  <item><guid>1</guid><title>Version 2 is out</title><description>It is faster.</description></item>
  <item><guid>2</guid><title>Office closed</title><description>Back on Monday.</description></item>
</channel></rss>
END
port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
python3 -m http.server --bind 127.0.0.1 "$port" &>/dev/null &
server=$!
trap 'kill "$server" 2>/dev/null || true; rm -r "$folder"' EXIT
curl --silent --output /dev/null --retry 10 --retry-connrefused "http://127.0.0.1:$port/"

cat >mounts.toml <<END
[[mount]]
path = "/news"
source = "feed:http://127.0.0.1:$port/news.xml"
cache_file = "cache.db"   # add cache = "5m" to spare the server while it is up
END

echo "With the server up:"
grasp --config mounts.toml -c 'tail -n 1 /news/*'

kill "$server"
wait "$server" || true
echo "With the server down:"
grasp --config mounts.toml -c 'tail -n 1 /news/*'
