# Removes the embedded store's Note on each CREATE, and its heading if no other warning follows.
/^Note\t1105\thbase_uri is empty, / { noted = 1; next }
heading {
  if (!noted || /^(Note|Warning|Error)\t[0-9]+\t/) print "Warnings:"
  heading = 0
}
{ noted = 0 }
$0 == "Warnings:" { heading = 1; next }

# SHOW INDEX names the index type.
{ sub(/\tLSM\t/, "\tBTREE\t"); print }
