# A live table and chart of a pipeline's result: the kinds of file below a folder, counted again every two seconds.
#
#   grasp serve --http 3456 -m /data:.:ro -m /examples:./examples:ro -m /ui:ui
#
# In the playground, run `bash /examples/dashboard.sh /data`, and open /live/files in another tab.

folder=${1:-/data}
page=/ui/web/live/files

jq -n --arg folder "$folder" '
  def card(title; node): {id: (node.id + "-card"), type: "view", props: {mode: "card"}, children: [
    {id: (node.id + "-title"), type: "text", props: {content: title, level: 3}}, node]};
  {id: "page", type: "view", children: [
    {id: "title", type: "text", props: {content: "Files in \($folder)", level: 1}},
    {id: "updated", type: "text", props: {mode: "badge", intent: "success"}},
    {id: "cards", type: "view", props: {layout: "grid"}, children: [
      card("Commonest kinds"; {id: "table", type: "table"}),
      card("Files of each kind"; {id: "chart", type: "chart", props: {variant: "bar"}})]}]}' > $page/tree

while :; do
  find "$folder" -name .git -prune -o -type f -name '*.*' -printf '%s %f\n' |
    awk '{ size = $1; sub(/.*\./, ""); files[$0]++; bytes[$0] += size }
         END { for (kind in files) print files[kind] "\t" bytes[kind] "\t" kind }' |
    sort -rn | head -n 8 |
    jq -Rn --arg time "$(date +%T)" '
      [inputs | split("\t") | {kind: .[2], files: (.[0] | tonumber), KiB: (.[1] | tonumber / 1024 | ceil)}] |
      [{op: "update", id: "table", props: {rows: .}},
       {op: "update", id: "chart", props: {labels: map(.kind), data: map(.files)}},
       {op: "update", id: "updated", props: {content: "Counted at \($time)"}}]' > $page/patch
  sleep 2
done
