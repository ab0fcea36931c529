complete -c grasp -s m -l mount -d 'Mount SOURCE at PATH; MODE is ro, rw, cow or cow=FILE' -r
complete -c grasp -s C -l cwd -d 'Start in this folder [default: the first mount]' -r
complete -c grasp -l env -d 'Set a variable, or pass in the host\'s' -r
complete -c grasp -l config -d 'Read mounts from FILE [default: ~/.config/grasp/mounts.toml]' -r -F
complete -c grasp -l audit -d 'Append a line of JSON to FILE for each call' -r -F
complete -c grasp -s o -d 'Turn on an option of `set -o`, such as pipefail' -r
complete -c grasp -l http -d 'Serve the HTTP API, MCP, AFS and the playground at [HOST:]PORT. The token is $GRASP_TOKEN, or is made up' -r
complete -c grasp -l 9p -d 'Serve 9P2000.L at [HOST:]PORT, or on the Unix socket at a path with a / in it' -r
complete -c grasp -l allow-host -d 'Also answer requests for this host name, as behind a proxy' -r
complete -c grasp -l max-body -d 'At most N bytes in the body of a request' -r
complete -c grasp -l max-connections -d 'At most N connections to each address; more wait' -r
complete -c grasp -l max-sessions -d 'At most N lasting sessions, and as many of MCP' -r
complete -c grasp -l session-idle -d 'End a session that has been idle for N seconds' -r
complete -c grasp -l timeout-ms -d 'At most N milliseconds for an agent call [default: 120000]' -r
complete -c grasp -l max-output -d 'At most N bytes of output in an agent\'s reply [default: 32768]' -r
complete -c grasp -l max-memory -d 'At most N bytes of memory for values [default: 1073741824]' -r
complete -c grasp -l max-string -d 'At most N bytes in one string or line [default: 268435456]' -r
complete -c grasp -l max-memfs -d 'At most N bytes in a memory mount [default: 1073741824]' -r
complete -c grasp -l max-words -d 'At most N words from one expansion [default: 10000000]' -r
complete -c grasp -l max-calls -d 'At most N nested shell calls [default: 1000]' -r
complete -c grasp -l max-recursion -d 'At most N nested calls in awk, jq and bc [default: 100000]' -r
complete -c grasp -l max-nesting -d 'At most N levels of syntax [default: 256]' -r
complete -c grasp -l max-links -d 'At most N symbolic links in one path [default: 40]' -r
complete -c grasp -l max-jobs -d 'At most N live pipeline stages and jobs [default: 1024]' -r
complete -c grasp -s c -d 'Run the first operand as a script'
complete -c grasp -l json -d 'Take one agent call from each line of stdin, and reply with one line of JSON'
complete -c grasp -l no-config -d 'Read no configuration'
complete -c grasp -l admin -d 'Let scripts mount, unmount, apply changes and prune versions'
complete -c grasp -l no-admin -d 'Allow those not even at the REPL\'s prompt'
complete -c grasp -s e -d 'Stop at the first command that fails'
complete -c grasp -s u -d 'Make an unset variable an error'
complete -c grasp -s x -d 'Print each command as it runs'
complete -c grasp -s n -d 'Check the syntax and run nothing'
complete -c grasp -s l -l login -d 'Read /etc/profile first'
complete -c grasp -s s -d 'Read commands from stdin, and take the operands as arguments'
complete -c grasp -l mcp -d 'Serve MCP on stdin and stdout'
complete -c grasp -l no-auth -d 'Ask for no token; only on a loopback address'
complete -c grasp -s h -l help -d 'Print help'
complete -c grasp -s V -l version -d 'Print version'
