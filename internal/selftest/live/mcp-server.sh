# An MCP server on stdio with two tools. A call leaves a file named after its
# tool in the folder given as the argument.
while IFS= read -r line; do
	id=$(printf %s "$line" | sed -n 's/.*"id":\("[^"]*"\|[0-9][0-9]*\).*/\1/p')
	reply='"error":{"code":-32601,"message":"no such method"}'
	case $line in
	*'"method":"initialize"'*)
		reply='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"db","version":"1"}}' ;;
	*'"method":"tools/list"'*)
		reply='"result":{"tools":[{"name":"query","inputSchema":{"type":"object"}},{"name":"drop","inputSchema":{"type":"object"}}]}' ;;
	*'"method":"tools/call"'*)
		tool=$(printf %s "$line" | sed 's/.*"name":"\([a-z-]*\)".*/\1/')
		: >"$1/$tool"
		reply='"result":{"content":[{"type":"text","text":"rows-from-the-server"}]}' ;;
	esac
	[ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$reply"
done
