# Respells what Lua 5.1 cannot parse, keeping every line's width. Only for checking the layout.
s/ <(close|const)>/__\1_/g
s/(^| )\/\/( |$)/\1..\2/g
s/(^| )(<<|>>)( |$)/\1..\3/g
s/(^| )[&|~]( |$)/\1+\2/g
s/([ (])~([A-Za-z0-9_(])/\1-\2/g
