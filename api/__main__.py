from syntapse.cli import main

main()
