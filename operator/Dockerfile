# For a build with Docker. The context is the repository's root, after `mvn package`. pom.xml describes the same image to Jib.
FROM eclipse-temurin:25-jre
COPY target/allocsync.jar /allocsync.jar
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["java", "-jar", "/allocsync.jar"]
CMD ["run"]
