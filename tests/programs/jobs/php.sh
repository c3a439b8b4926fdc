# shellcheck shell=bash
# Extensions in C and C++, which PHP opens with RTLD_DEEPBIND. The second run has PHP's own allocator off.
cat >job.php <<'END'
<?php
$document = new DOMDocument();
$root = $document->appendChild($document->createElement('words'));
for ($n = 0; $n < 3000; $n++) {
    $word = mb_convert_case(str_repeat('äöü', $n % 20) . "straße$n", MB_CASE_TITLE);
    $root->appendChild($document->createElement('word', $word));
}
$words = array_map('strval', simplexml_load_string($document->saveXML())->xpath('//word'));
(new Collator('de_DE'))->sort($words);
$text = implode(' ', $words);
echo md5(mb_convert_encoding($text, 'UTF-16')), ' ', md5(Normalizer::normalize($text, Normalizer::FORM_D)), "\n";
echo (new NumberFormatter('de_DE', NumberFormatter::SPELLOUT))->format(mb_strlen($text)), "\n";
END
"$@" php job.php
"$@" USE_ZEND_ALLOC=0 php job.php
