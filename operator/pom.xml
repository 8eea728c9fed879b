<?xml version="1.0" encoding="UTF-8"?>
<!-- The image, which operator/build-image builds. In the main project, Jib would add each library beside the jar that has them all. -->
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <groupId>dev.allocsync</groupId>
  <artifactId>allocsync-image</artifactId>
  <version>${revision}</version>

  <build>
    <directory>../target/image</directory>
    <outputDirectory>../target/image/classes</outputDirectory>
    <plugins>
      <plugin>
        <groupId>com.google.cloud.tools</groupId>
        <artifactId>jib-maven-plugin</artifactId>
        <version>3.5.2</version>
        <configuration>
          <extraDirectories>
            <paths>../target/image/root</paths>
          </extraDirectories>
          <container>
            <mainClass>dev.allocsync.cli.Main</mainClass>
            <entrypoint>java,-jar,/allocsync.jar</entrypoint>
            <args>run</args>
            <!-- A number, so that the kubelet can verify runAsNonRoot. -->
            <user>65532:65532</user>
            <ports>8080</ports>
            <labels>
              <org.opencontainers.image.title>allocsync</org.opencontainers.image.title>
              <org.opencontainers.image.version>${revision}</org.opencontainers.image.version>
              <org.opencontainers.image.licenses>Apache-2.0</org.opencontainers.image.licenses>
            </labels>
          </container>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
