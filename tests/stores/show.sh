# Prints all that a user can see of a store. format-N.txt is what it printed in the release that made format-N.db.
find . ! -type d -printf '%p %y %m %s %n %l\n'
find . -type d -printf '%p %m\n'
find . -type f | xargs -d '\n' sha256sum
stat -c %Y notes/plan.md
grep -rn 'needle-31337' .
versions notes/plan.md | wc -l
cat "/.vfs$PWD/notes/plan.md/__meta__/versions/1"
search -l 'quarterly budgets'
graph successors --edges notes/plan.md
restore gone.txt && cat gone.txt
