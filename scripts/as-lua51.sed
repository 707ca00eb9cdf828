# Respells what Lua 5.1 cannot parse, keeping every line's width. Only for checking the layout.
s/ <(close|const)>/__\1_/g
s/(^| )\/\/( |$)/\1..\2/g
s/(^| )(<<|>>)( |$)/\1..\3/g
s/(^| )[&|~]( |$)/\1+\2/g
s/~([^ =])/-\1/g
