/**
 * The command {@code check}, which tells whether an install works, and prints the ACL policies that it needs.
 *
 * <p>The <em>subject</em> is the install that is checked. Each item that is looked at gives one <em>finding</em>, with
 * the <em>cures</em> for what is wrong.
 */
package dev.allocsync.cli.check;
