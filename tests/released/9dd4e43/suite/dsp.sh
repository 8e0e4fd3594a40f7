#!/bin/sh
echo >> streams
[ -e go ] || [ $(wc -l < streams) -le 3 ] || exit 127
cat
