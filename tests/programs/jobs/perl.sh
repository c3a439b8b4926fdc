# shellcheck shell=bash
# Hashes, regular expressions, an extension in C, and fork.
"$@" perl - <<'END'
use strict;
use Digest::MD5 'md5_hex';
my %words = map { ("word$_" => ['x' x ($_ % 300), $_]) } 1 .. 30000;
delete @words{ grep { /[05]$/ } keys %words };
my $text = join ',', map { "$_=$words{$_}[0]" } sort keys %words;
$text =~ s/x{100,}/length $&/ge;
if (my $child = fork) { waitpid $child, 0; print "child: $?\n" } else { %words = (); print md5_hex($text), "\n" }
END
