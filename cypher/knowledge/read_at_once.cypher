CALL () {
/* read */
}
RETURN collect([source, subject, predicate, object, count]) AS rows
