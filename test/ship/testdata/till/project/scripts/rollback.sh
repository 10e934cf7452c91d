#!/bin/sh
ln -sfn "$(cat previous-release)" "$TILL_ROOT/current"
